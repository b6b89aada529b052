"""`rummy play --web`: the table in the browser, with a tutor. It needs the `web` extra."""
