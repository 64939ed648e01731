import hashlib
import os
from functools import cache

from hypothesis import HealthCheck, settings

# The tests' matrices are small, and idle BLAS threads spin on the other workers' cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Many containers set this, and then each process that a test starts compiles mjgd anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Many tests number their packets with one made-up secret, whose key is slow to derive on purpose.
hashlib.scrypt = cache(hashlib.scrypt)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
