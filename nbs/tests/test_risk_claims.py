"""A few seeds of the study of false claims, whose full run is in the benchmarks."""

from pathlib import Path


def test_the_risk_model_finds_an_effect_only_where_there_is_one(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    from claims.risk import trial
    from claims.trials import count_outcomes

    table = count_outcomes(trial, sizes=[400], seeds=range(3))  # one of each kind of follow-up
    totals = table.groupby("measure")[["times", "runs"]].sum()
    rates = totals["times"] / totals["runs"]
    assert rates["false claim"] <= 0.08
    assert min(rates["coverage, no effect"], rates["coverage, true effect"]) >= 0.92
    found = table[(table["measure"] == "power") & ~table["statement"].str.contains("latest")]
    assert len(found) == 3 and (found["times"] == found["runs"]).all()
