"""Tables that outgrow memory, and work that outgrows one machine."""
