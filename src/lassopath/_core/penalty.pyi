from lassopath._solve.terms import PenaltyTerms

class Penalty:
    def __init__(self, terms: PenaltyTerms, outputs: int) -> None: ...
