"""Rank 1 dies after the first attempt's all-reduce. The second attempt writes its sum: `FOLDER`."""

import os
import sys
from pathlib import Path

import paddle_compat as paddle

rank, folder = paddle.distributed.get_rank(), Path(sys.argv[1])
total = paddle.to_tensor([rank + 1])
paddle.distributed.all_reduce(total)
if rank == 1 and not (folder / "died").exists():
    (folder / "died").touch()
    os._exit(3)
paddle.distributed.barrier()
(folder / f"total.{rank}").write_text(str(total.item()))
