from freeboundary.problems.standard import StandardTest

class Volatility:
    def __init__(self, test: StandardTest, size: int, accuracy: float) -> None: ...
