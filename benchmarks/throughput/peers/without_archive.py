"""defectwatch with nothing tallied, which no setting allows, to show what the archive costs."""

from stream.cli.main import main
from stream.update.numbering import Numbering

Numbering.numbered = lambda *_: None
main()
