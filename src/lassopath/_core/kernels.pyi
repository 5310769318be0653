available: list[str]
level: str
