"""`python -m dokimi`."""

from dokimi.cli.main import main

raise SystemExit(main())
