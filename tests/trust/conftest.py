import shutil
from pathlib import Path

import pytest

import mjgd

EXAMPLE = Path(__file__).parents[2] / "examples" / "support-bot"


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    """A working folder with the made-up example, and the keys `vendor` and `auditor`."""
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MJGD_PASSPHRASE", raising=False)
    for name in ("vendor", "auditor"):
        mjgd.keygen(output=name)


@pytest.fixture
def packet():
    """A folder that the vendor signed."""
    mjgd.build("mjgd.toml", output="packet")
    mjgd.sign("packet", key="vendor.key")
    return Path("packet")
