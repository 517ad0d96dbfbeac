from hec_server.cli import main

main(prog_name="hec-server")
