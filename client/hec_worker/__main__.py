from hec_worker.cli import main

main(prog_name="hec-worker")
