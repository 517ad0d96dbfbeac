from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"
NO_SHARED = "needs the reference data in ../shared"

# No package can mend these: the data is not in the repository, and root may write to any file.
EXPECTED_SKIPS = (NO_SHARED, "needs file modes")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip(NO_SHARED)
    return SHARED


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that skips unexpectedly")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return _checked((yield), item.config)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report(collector):
    """A whole file can be skipped as it is imported."""
    return _checked((yield), collector.config)


def _checked(report, config):
    if config.getoption("no_skips") and report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        if reason.removeprefix("Skipped: ") not in EXPECTED_SKIPS:
            report.outcome, report.longrepr = "failed", f"--no-skips forbids this. {reason}"
    return report
