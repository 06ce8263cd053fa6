"""``spanpulse demo``"""

from pathlib import Path
from typing import Annotated

from typer import Option

from spanpulse.terminal import say
from spanpulse_cloud.extras import require
from spanpulse_cloud.options.imprint import UNSIGNED, signed
from spanpulse_cloud.pages.imprint import Imprint


@signed
def demo(
    output: Annotated[
        Path, Option("-o", "--output", metavar="DIR", help="Where the site and report go.")
    ] = Path("demo"),
    imprint: Imprint = UNSIGNED,
) -> None:
    """Run the whole loop on a simulated bridge."""
    from spanpulse_cloud.demo.loop import demonstrate
    from spanpulse_cloud.demo.page import demo_page, outcome

    require("service")
    require("train")
    run = demonstrate(output, say)
    demo_page(run).write(output / "report.html", imprint)
    print(*outcome(run)[1:])
    print(f"The report is {output / 'report.html'}")
    print("To see a fleet as someone on call does, run `spanpulse console --demo`.")
