"""What the imitated API and the control API share: routes, replies and live worlds."""
