import numpy as np
import pytest
import torch

import neuroevo

SMALL = {"runs": 20, "generations": 6}


def test_it_sees_every_generation_of_all_runs_and_changes_no_result(tmp_path):
    seen = []

    def watch(info):
        seen.append(info)
        return {"top": info.fitness.amax(dim=1), "size": info.genomes.abs().mean(dim=(1, 2)).numpy()}

    results, plain = neuroevo.evolve(**SMALL, on_generation=watch, output=tmp_path), neuroevo.evolve(**SMALL)
    stages = [(0, "scratch"), (1, "scratch"), (1, "continual")]
    assert [(x.task, x.condition, x.generation) for x in seen] == [(*s, g) for s in stages for g in range(6)]
    assert seen[0].genomes.shape == (20, 50, 36)
    assert torch.equal(results.solution(), plain.solution())
    curves = neuroevo.load(tmp_path).curves()
    np.testing.assert_array_equal(curves["top"], plain.curves()["best_fitness"])
    frame = results.frame()
    assert list(frame)[:4] == ["task", "condition", "run", "iteration"]
    assert len(frame) == 3 * 20 * 6
    row = frame.query("task == 2 and condition == 'continual' and run == 7 and iteration == 4").iloc[0]
    assert (row["size"], row["mean_fitness"]) == curves[["size", "mean_fitness"]][7, 4].tolist()


def test_what_it_keeps_of_a_generation_stays_as_it_was():
    kept, copies = [], []
    neuroevo.evolve(**SMALL, genome="real", on_generation=kept.append)
    neuroevo.evolve(**SMALL, genome="real", on_generation=lambda info: copies.append(info.genomes.clone()))
    assert all(torch.equal(info.genomes, copy) for info, copy in zip(kept, copies, strict=True))


def test_stop_ends_the_stage_and_the_job_goes_on():
    results = neuroevo.evolve(**SMALL, on_generation=lambda info: info.stop() if info.generation == 2 else None)
    shorter = neuroevo.evolve(**SMALL | {"generations": 3})
    assert results.curves()["evaluations"][0].tolist() == [50, 50, 50, 0, 0, 0]
    assert torch.equal(results.solution(), shorter.solution())
    assert "on_generation stopped 3 stages early" in repr(results)


def test_runs_that_have_stopped_as_solved_are_nan_and_keep_their_last_metric():
    playing = []

    def watch(info):
        playing.append(~info.fitness.isnan().all(dim=1))
        return {"reached": np.full(6, info.generation)}

    method = {"name": "ga", "stop_when_solved": True, "population": 20}
    curves = neuroevo.evolve(world="cartpole", method=method, runs=6, on_generation=watch).curves()
    played = curves["evaluations"] > 0
    assert len(set(played.sum(axis=1))) > 1
    assert torch.stack(playing).T.tolist() == played[:, : len(playing)].tolist()
    np.testing.assert_array_equal(curves["reached"][:, -1], played.sum(axis=1) - 1)


def test_a_metric_may_begin_in_a_resumed_job_and_skip_generations(tmp_path):
    def sometimes(info):
        return {"late": torch.ones(20)} if info.generation == 7 else None

    neuroevo.evolve(**SMALL, case=[{}], output=tmp_path)
    results = neuroevo.resume(tmp_path, generations=9, on_generation=sometimes)
    np.testing.assert_array_equal(results.curves()["late"][0], [np.nan] * 7 + [1, np.nan])
    assert results.table()[0]["late_at_end"] == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"on_generation": lambda info: {"x": info.fitness}}, r"one x for each of 2 runs; got shape \(2, 50\)"),
        ({"on_generation": lambda info: 3}, "a dict of metrics"),
        ({"on_generation": lambda info: {"../x": [1, 2]}}, "cannot be named"),
        ({"on_generation": print, "method": "q_learning"}, "scores genomes"),
    ],
)
def test_a_fault_is_named(settings, message):
    with pytest.raises(neuroevo.SettingError, match=message):
        neuroevo.evolve(runs=2, **settings)
