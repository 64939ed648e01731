from typing import Any

import click

from mjgd.cli import options


@click.command()
@click.argument("packets", metavar="PACKET...", nargs=-1, required=True)
@click.option("--policy", metavar="FILE", help="Limits and rules, in TOML. A flag adds to it.")
@click.option("--max-all-miss", metavar="RATE", help="Of harmful items, that get past the stack.")
@options.burden_options
@click.option("--max-unsafe", metavar="RATE", help="Of harmful episodes, that end unsafe.")
@click.option("--deny", metavar="CODE", multiple=True, help="A finding that fails the packet.")
@click.option("--allow-hold", is_flag=True, help="Let a packet on hold pass, inside a team.")
@options.strict_options
@options.reader_options
@options.limit_option
@options.format_option(*options.CI_FORMATS)
def command(packets: tuple[str, ...], output_format: str, **given: Any) -> None:
    """Test packets against limits or a policy: pass (exit 0) or fail (5).

    A packet passes only if the one-sided 95% upper bound meets each limit in every stratum, on
    every route that may ship. A RATE is 2% or 0.02; a limit that is not given comes from the
    policy, or else the packet's protocol. An invalid packet exits 1, and one on hold or with
    unfit evidence 3. Of several packets, the worst outcome decides.

    \b
    Example:
      mjgd gate packet.zip --max-all-miss 2% --max-benign 3%
      mjgd gate --policy policy.toml one.zip other.zip
    """
    from mjgd.analysis.gate.text import ci_result, gate_blocks, several_gates_blocks
    from mjgd.api.gate import gate, gate_each
    from mjgd.model.records.record import Judgement

    with options.errors_for_ci(", ".join(packets), output_format):
        paths = options.packet_paths(packets)
        decided: Judgement
        if paths == [packets[0]]:
            decided = one = gate(paths[0], **given)
            blocks, for_ci, notes = gate_blocks(one), [ci_result(one)], one.notes
        else:
            decided = each = gate_each(paths, **given)
            blocks, notes = several_gates_blocks(each), ()
            for_ci = list(map(ci_result, each.packets))
    if output_format in options.CI_FORMATS:
        options.emit_for_ci(for_ci, output_format, blocks)
    else:
        options.emit(decided, output_format, blocks, notes=notes)
    for failed in (
        each for each in getattr(decided, "packets", [decided]) if each.outcome == "fail"
    ):
        if unmet := [limit.name for limit in failed.limits if limit.status != "met"]:
            of_benign = ["--false-alarms"] * all("benign" in name for name in unmet)
            options.suggest_items(output_format, failed.validation.path, *of_benign)
            break
    raise click.exceptions.Exit(decided.exit_code)
