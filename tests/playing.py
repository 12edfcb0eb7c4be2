"""Plays a job in memory."""

from neuroevo.experiments.job import Job
from neuroevo.experiments.measures import measures
from neuroevo.experiments.protocol import new_progress, play


def played(**settings):
    """The `Record` of `Job(**settings)`."""
    job = Job(**settings)
    progress = new_progress(job)
    for _ in play(job, progress):
        pass
    return progress.record


def measured(record, condition="scratch", task=-1):
    return measures(record, record.stage(task, condition))
