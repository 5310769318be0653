"""Other packages, each in a process of its own, since their requirements conflict."""
