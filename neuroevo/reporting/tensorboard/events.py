"""TensorBoard's event files, written at once and in the caller's thread, so that a full disk is the caller's error."""

import io
import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from PIL.Image import Image
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.compat.proto.tensor_pb2 import TensorProto
from tensorboard.compat.proto.types_pb2 import DT_FLOAT, DT_STRING
from tensorboard.plugins.custom_scalar import layout_pb2
from tensorboard.plugins.custom_scalar import metadata as custom_scalars
from tensorboard.plugins.hparams import metadata as hparams
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData
from tensorboard.summary.writer.record_writer import RecordWriter

OUR_FILES = "events.out.tfevents.*.neuroevo"


class EventFile:
    """What TensorBoard calls a run. It holds no file open between writes."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / OUR_FILES.replace("*", f"{int(time.time())}.{uuid.uuid4().hex[:8]}")
        self.write([Event(file_version="brain.Event:2")])

    def write(self, events: Iterable[Event]) -> None:
        with self.path.open("ab") as file:
            writer, now = RecordWriter(file), time.time()
            for event in events:
                event.wall_time = now
                writer.write(event.SerializeToString())


def scalars(step: int, values: Iterable[tuple[str, float]]) -> Event:
    """One event for all tags, which is several times faster than one for each. NaN is left out."""
    event = Event(step=step)
    add = event.summary.value.add
    for tag, value in values:
        if value == value:
            add(tag=tag, simple_value=value)
    return event


def picture(step: int, tag: str, image: Image) -> Event:
    png = io.BytesIO()
    image.save(png, "png", compress_level=3)
    content = Summary.Image(height=image.height, width=image.width, colorspace=3, encoded_image_string=png.getvalue())
    return _event(step, tag=tag, image=content)


def code_block(tag: str, text: str) -> Event:
    """TensorBoard reads text as Markdown, where an indented block stays as it is."""
    indented = "".join(f"    {line}\n" for line in text.splitlines())
    return _event(0, tag=tag, tensor=_string(indented.encode()), metadata={"plugin_data": {"plugin_name": "text"}})


def margin_charts(title: str, charts: Mapping[str, Sequence[str]]) -> Event:
    """The Custom Scalars tab. Each chart has the tags of its curve and of the band's lower and upper edge."""
    layout = layout_pb2.Layout()
    category = layout.category.add(title=title)
    for name, (value, lower, upper) in charts.items():
        category.chart.add(title=name).margin.series.add(value=value, lower=lower, upper=upper)
    content, metadata = _string(layout.SerializeToString()), custom_scalars.create_summary_metadata()
    return _event(0, tag=custom_scalars.CONFIG_SUMMARY_TAG, tensor=content, metadata=metadata)


def hyperparameters(settings: Mapping[str, object]) -> Event:
    """A row of the HParams tab."""
    data = HParamsPluginData()
    for name, value in settings.items():
        entry = data.session_start_info.hparams[name]
        if isinstance(value, int | float) and not isinstance(value, bool):
            entry.number_value = value
        else:
            entry.string_value = str(value)
    content, metadata = TensorProto(dtype=DT_FLOAT, float_val=[0]), hparams.create_summary_metadata(data)
    return _event(0, tag=hparams.SESSION_START_INFO_TAG, tensor=content, metadata=metadata)


def _string(content: bytes) -> TensorProto:
    return TensorProto(dtype=DT_STRING, string_val=[content])


def _event(step: int, **value: object) -> Event:
    return Event(step=step, summary=Summary(value=[Summary.Value(**value)]))
