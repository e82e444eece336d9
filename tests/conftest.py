import os
import pkgutil
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from hypothesis import settings
from studies.ablation import holders

plt.switch_backend("Agg")
os.environ.pop("MPLBACKEND", None)  # A kernel that inherits a backend shows no figures.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


class PatchWithCopies(pytest.MonkeyPatch):
    """Patching a module's name also patches the copies that other modules have imported."""

    def setattr(self, target, *rest, **options):
        if isinstance(target, str):
            path, _, name = target.rpartition(".")
            target, rest = pkgutil.resolve_name(path), (name, *rest)
        for holder in holders(target, rest[0]):
            super().setattr(holder, *rest, **options)


@pytest.fixture
def monkeypatch():
    with PatchWithCopies.context() as patch:
        yield patch


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def make():
    """Run make in this interpreter's environment, without installing anything."""
    inherited = ("MAKE", "MFLAGS", "CONDA", "SWARMCLUST_")
    environment = {
        name: text for name, text in os.environ.items() if not name.startswith(inherited)
    }

    def run(*arguments, cwd=Path(__file__).parents[1]):
        command = ["make", "--assume-old=setup", "--assume-old=peers", f"VENV={sys.prefix}"]
        return subprocess.run(
            [*command, *arguments], cwd=cwd, env=environment, capture_output=True, text=True
        )

    return run
