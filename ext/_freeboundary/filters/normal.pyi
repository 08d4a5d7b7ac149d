from _freeboundary.filters.filter import Filter

class NormalFilter(Filter):
    def __init__(self, mean: float, sd: float, weighted: bool) -> None: ...
