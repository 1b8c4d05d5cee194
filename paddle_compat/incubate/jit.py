"""What programs ask about `incubate.jit.inference`, which we don't have."""


def is_inference_mode(function: object) -> bool:
    return False
