"""The compiled parts of any tree learner. Only code that is about to run them imports these."""

from hec_miners.kernel import lean_subkernel
from hec_miners.trees.split import branch_of, read_split, split_on, write_split

for _function in branch_of, read_split, split_on, write_split:
    lean_subkernel(_function)
