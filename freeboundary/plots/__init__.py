"""Drawing. Each function takes arrays and an optional `ax`, returns the axes and changes no setting."""
