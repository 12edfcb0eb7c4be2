import numpy as np
import pytest

import neuroevo

LIFE = {"case": {"count": 3}, "runs": 4}


@pytest.mark.parametrize("settings", [{"generations": 6}, {"method": "q_learning", "episodes": 6}])
@pytest.mark.parametrize("condition", ["scratch", "continual"])
def test_one_condition_gives_its_part_of_both_and_no_verdict(settings, condition, tmp_path):
    both = neuroevo.evolve(**LIFE, **settings)
    neuroevo.evolve(**LIFE | {"case": {"count": 2}}, **settings, conditions=condition, output=tmp_path)
    one = neuroevo.resume(tmp_path, case=both.record.settings["case"])
    assert [stage.condition for stage in one.record.stages] == ["scratch", condition, condition]
    for task in range(3):
        assert one.curves(task)["mean_fitness"].tolist() == both.curves(task, condition)["mean_fitness"].tolist()
    assert one.verdict() is None
    assert f"Only {condition} was played" in repr(one)
    expected = both.life()["forgetting"] if condition == "continual" else np.nan
    np.testing.assert_array_equal(one.life()["forgetting"], expected)
    assert np.isnan(one.life()["forward_transfer"]).all()
    with pytest.raises(neuroevo.SettingError, match="conditions=both"):
        one.curves(condition="scratch" if condition == "continual" else "continual")


@pytest.mark.draws
def test_jobs_of_any_conditions_share_a_report_and_replay(command):
    sweep = "conditions=both,scratch,continual", "case=random", "case.count=3", "runs=3", "generations=4"
    said = command("evolve", "-m", *sweep, "hydra.sweep.dir=all")
    assert "3 finished jobs" in said
    assert "task 3, scratch" in command("replay", "all/conditions=scratch")


def test_a_life_that_goes_on_from_a_folder_needs_its_continual_condition(tmp_path):
    small = {"case": [{}], "runs": 3, "generations": 3}
    neuroevo.evolve(**small, output=tmp_path)
    later = neuroevo.evolve(**small, start_from=tmp_path, conditions="continual")
    assert [stage.condition for stage in later.record.stages] == ["continual"]
    assert "Only continual" in repr(later)
    with pytest.raises(neuroevo.SettingError, match="start_from would have no effect"):
        neuroevo.evolve(**small, start_from=tmp_path, conditions="scratch")
