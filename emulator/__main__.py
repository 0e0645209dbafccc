from emulator.cli import main

main(prog_name="agents-emulator")
