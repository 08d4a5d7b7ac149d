from freeboundary._ext.filter import Filter

class SumFilter(Filter):
    def __init__(self, first: Filter, first_weight: float, second: Filter, second_weight: float) -> None: ...
