import nbclient
import nbformat

CELLS = (
    "import neuroevo; results = neuroevo.evolve(runs=3, generations=4, progress=True)",
    "results",
    "results.plot()",
    "import matplotlib.pyplot as plt; plt.close(plt.figure()); results.plot()",
)


def test_progress_is_a_bar_a_result_is_a_table_and_a_plot_appears_once(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    client = nbclient.NotebookClient(notebook)
    client.km = client.create_kernel_manager()
    client.km.transport, client.km.ip = "ipc", str(tmp_path / "kernel")
    client.execute()
    bar, table, *plots = ([each.data for each in cell.outputs if "data" in each] for cell in notebook.cells)
    assert [each["text/html"].partition(">")[0] for each in bar] == ['<progress value="12" max="12"']
    assert "<th>continual</th>" in table[0]["text/html"]
    assert [["image/png" in each for each in plot] for plot in plots] == [[True], [True]]
