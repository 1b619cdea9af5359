"""The task, errors, progress events and the machine: what every other layer shares."""
