from hec.cli.main import main

main(prog_name="hec")
