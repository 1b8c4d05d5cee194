"""jieba's GRU-CRF, a fluid 1.x program. Python 3.7 runs this too."""

from __future__ import annotations

import random
import sys
import zlib
from typing import Any

_PARTS = (
    "今天上午 去年冬天 会议结束以后 下个星期三 昨晚八点",
    "张老师 我们公司的工程师 两位来自上海的医生 一群大学生 她的父亲",
    "在北京火车站 在图书馆门口 坐飞机去广州 沿着长江 在新建的体育馆里",
    "讨论了 认真检查了 介绍了 买到了 拍摄了",
    "城市交通的发展计划。 一批旧设备。 三本历史小说。 当地的传统节日。 最新的研究成果。",
)


def sentences(clients: str, count: int) -> Any:
    sys.path.append(clients)
    import jieba
    import jieba.posseg

    jieba.enable_paddle()
    if not jieba._compat.check_paddle_install["is_paddle_installed"]:
        raise RuntimeError("jieba did not find Paddle.")
    draw = random.Random(0).random
    texts = ["".join(part.split()[int(draw() * 5)] for part in _PARTS) for _ in range(count)]

    def step() -> Any:
        tagged = [[tuple(pair) for pair in jieba.posseg.cut(text, use_paddle=True)] for text in texts]
        return list(zlib.crc32(repr(tagged).encode()).to_bytes(4, "big"))

    return step
