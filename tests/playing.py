"""Plays a job in memory."""

import itertools
import os

from neuroevo.experiments.job import Job
from neuroevo.experiments.measures import measures
from neuroevo.experiments.protocol import play_through


def played(**settings):
    """The `Record` of `Job(**settings)`."""
    return play_through(Job(**settings)).record


def measured(record, condition="scratch", task=-1):
    return measures(record, record.stage(task, condition))


def lasting(method, length, world="corridor"):
    """The setting that gives a task of this method so many iterations."""
    unit = Job(method=method, world=world).method.unit
    return {} if unit == "plans" else {unit: length}


def pairings(subjects, cases):
    """Each subject and each case at least once; under `make test-numerics`, every pair."""
    if "NEUROEVO_THOROUGHNESS" in os.environ:
        return list(itertools.product(subjects, cases))
    return list(zip(itertools.cycle(subjects), cases))
