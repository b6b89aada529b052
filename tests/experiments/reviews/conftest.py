import pytest


@pytest.fixture(scope="module", autouse=True)
def no_tournament_report():
    """These tests only want a tournament's games, and its page takes longer than they do."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rummy_experiments.tournaments.report.report_page", lambda *_: "")
        yield
