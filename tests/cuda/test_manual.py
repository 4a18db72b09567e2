from pages import follow


def test_the_cuda_page_can_be_followed(tmp_path):
    follow("docs/cuda.md", tmp_path, "import stand_in", "assert stand_in.violations() == ''")
