from _freeboundary.filters.filter import Filter

class SumFilter(Filter):
    def __init__(self, first: Filter, second: Filter, log_first: float, log_second: float) -> None: ...
