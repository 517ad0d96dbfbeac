"""Names for array types. Each carries its dtype, so that `records` can check what it is given."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

Array = Annotated[NDArray[Any], None]
Bools = Annotated[NDArray[np.bool_], np.bool_]
Floats = Annotated[NDArray[np.float64], np.float64]
Ints = Annotated[NDArray[np.int64], np.int64]
Int32s = Annotated[NDArray[np.int32], np.int32]
UInt8s = Annotated[NDArray[np.uint8], np.uint8]
UInt16s = Annotated[NDArray[np.uint16], np.uint16]
UInt32s = Annotated[NDArray[np.uint32], np.uint32]
UInt64s = Annotated[NDArray[np.uint64], np.uint64]
