"""What fleet's strategies add to a program, as the backward pass is added: by names, before it is lowered."""
