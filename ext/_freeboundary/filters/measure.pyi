from _freeboundary.filters.filter import Filter
from _freeboundary.filters.tree import Tree

class TreeFilter(Filter):
    def __init__(self, lower: Tree | None, upper: Tree | None, log_total: float, weighted: bool) -> None: ...
