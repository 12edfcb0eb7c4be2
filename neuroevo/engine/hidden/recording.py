"""Whether a fitness or a `solved` may keep or show the outcome that it is given, as a best-so-far tracker does."""

import dis
from collections.abc import Callable

from neuroevo.engine.hidden.audit import READS_A_VALUE
from neuroevo.engine.hidden.bytecode import CHANGING_METHODS, ITEM_STORES, TAKING_METHODS, nested_code
from neuroevo.engine.hidden.reach import Reach

OUTLETS = {*READS_A_VALUE, *CHANGING_METHODS, *TAKING_METHODS, "float", "int", "setattr", "write", "writerow", "put"}


def may_record(*functions: Callable[..., object]) -> bool:
    """If so, they must be tried on the outcomes of whole, real episodes alone, whatever those cost."""
    reach = Reach({str(index): each for index, each in enumerate(functions)}, ())
    parts = [part for code in reach.code for part in nested_code(code)]
    stores_items = any(each.opname in ITEM_STORES for part in parts for each in dis.get_instructions(part))
    logs = any(names.logged for names in reach.code.values())
    return logs or stores_items or any(name in OUTLETS or reach.is_changed(name) for name in reach.mentioned)
