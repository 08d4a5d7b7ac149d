"""`python -m freeboundary`."""

from freeboundary.cli.main import main

raise SystemExit(main())
