from enum import IntEnum

class Move(IntEnum):
    STOP = 0
    OPPOSE = 1
    WAIT = 2
    FADE = 3

class EndKind(IntEnum):
    ABSORBING = 0
    REFLECTING = 1
    OPEN = 2

class Equation: ...
