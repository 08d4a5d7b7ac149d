from freeboundary.arrays import Floats

PANEL_ROWS: int
ELAPSED_ROW: int
KINK_ROW: int
LOG_TOTAL_ROW: int
LOG_JUMP_ROW: int

def region_potential(
    panels: Floats, lead: float, distances: Floats, finest: Floats, step: float
) -> Floats: ...
def sample(panels: Floats, edges: Floats, phases: Floats) -> Floats: ...
