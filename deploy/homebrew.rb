class Wheelhouse < Formula
  desc "Browser and desktop for AI agents, through one MCP tool"
  homepage "@HOMEPAGE@"
  version "@VERSION@"

  @DOWNLOADS@
  def install
    bin.install "wheelhouse"
    doc.install "THIRD-PARTY-NOTICES.txt", "docs"
  end

  test do
    assert_match version.to_s, shell_output("#{bin}/wheelhouse version")
  end
end
