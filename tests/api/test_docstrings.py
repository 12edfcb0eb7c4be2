import inspect

import pytest

import neuroevo
from neuroevo.api import evotorch
from neuroevo.api.evaluating import Evaluation
from neuroevo.api.policy import Policy, TablePolicy
from neuroevo.experiments.watching import GenerationInfo

PUBLIC = [getattr(neuroevo, name) for name in neuroevo.__all__]
PUBLIC += [evotorch.as_problem, evotorch.TaskProblem, evotorch.GA, Evaluation, Policy, TablePolicy, GenerationInfo]


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_a_public_name_and_its_members_have_docstrings(public):
    members = {
        name: each for name, each in vars(public).items() if inspect.isroutine(each) or isinstance(each, property)
    }
    assert public.__doc__
    assert not [name for name, each in members.items() if not name.startswith("_") and not each.__doc__]
