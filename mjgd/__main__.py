from mjgd.cli import main

main(prog_name="mjgd")
