"""The compiled parts of C4.5. Only tasks that are running import these."""

from hec_miners.c45 import criteria
from hec_miners.kernel import lean_subkernel

for _criterion in criteria.COMPILED:
    lean_subkernel(_criterion)
