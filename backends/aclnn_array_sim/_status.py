"""CANN's error codes, and the exceptions that become them at the C boundary."""

INVALID_PARAM = 100000
UNINITIALIZED = 100001
REPEAT_INITIALIZE = 100002
REPEAT_FINALIZE = 100037
RT_PARAM_INVALID = 107000
INVALID_DEVICE = 107001
CONTEXT_NULL = 107002
STREAM_CONTEXT = 107003
STREAM_CAPTURED = 107027
EVENT_CAPTURED = 107028
STREAM_NOT_CAPTURED = 107029
BARRED_BY_CAPTURE_MODE = 107030
CAPTURE_IMPLICIT = 107031
GRAPH_RUNNING = 107037
CAPTURE_WRONG_THREAD = 107038
OP_NULLPTR = 161001
OP_PARAM_INVALID = 161002
RTC_BAD_HANDLE = 176000
RTC_BAD_ARGUMENT = 176001
RTC_BAD_OPTION = 176002
RTC_COMPILE_ERROR = 176003
NOT_SUPPORTED = 207000
OUT_OF_MEMORY = 207001
NO_EVENTS_LEFT = 207007
NO_STREAMS_LEFT = 207008
DEVICE_OUT_OF_MEMORY = 207018
OP_RUNTIME_ERROR = 361001
INTERNAL_ERROR = 507000
GRAPH_FAILED = 507011
AI_CORE_TIMEOUT = 507014
AI_CORE_EXCEPTION = 507015
AI_CPU_TIMEOUT = 507017
AI_CPU_EXCEPTION = 507018
DEVICE_SETUP_ERROR = 507033
VECTOR_CORE_EXCEPTION = 507035
DRIVER_ERROR = 507899
CAPTURE_INVALIDATED = 507903
OP_INTERNAL_ERROR = 561000
NO_KERNEL = 561003
NO_EXECUTOR = 561101
OP_INNER_NULLPTR = 561103


class Failure(Exception):
    """A call fails as it would on a real machine, and the caller has broken no rule."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class Refusal(Failure):
    """Phase 1 does not take these arguments."""

    def __init__(self, message: str) -> None:
        super().__init__(OP_PARAM_INVALID, message)


class Violation(Failure):
    """The caller has broken a numbered rule of docs/cann-rules.md."""

    series = "R"

    def __init__(self, rule: int, message: str, code: int = RT_PARAM_INVALID) -> None:
        super().__init__(code, f"{self.series}{rule}: {message}")


class KernelViolation(Violation):
    """The rule is one of those for our own kernels."""

    series = "K"
