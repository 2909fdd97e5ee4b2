import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import javax.swing.*;

/** A Swing editor for the file that its argument names, with a menu and a file dialog. */
public class Editor {
  public static void main(String[] arguments) throws IOException {
    String contents = Files.readString(Path.of(arguments[0]));
    SwingUtilities.invokeLater(() -> show(contents));
  }

  static void show(String contents) {
    JFrame frame = new JFrame("Editor");
    JTextArea text = new JTextArea(contents, 12, 60);
    JMenu menu = new JMenu("File");
    menu.add("Save As...").addActionListener(event -> saveAs(frame, text.getText()));
    frame.setJMenuBar(new JMenuBar());
    frame.getJMenuBar().add(menu);
    frame.add(new JScrollPane(text));
    frame.pack();
    frame.setVisible(true);
  }

  static void saveAs(JFrame frame, String contents) {
    JFileChooser chooser = new JFileChooser(".");
    if (chooser.showSaveDialog(frame) != JFileChooser.APPROVE_OPTION) {
      return;
    }
    try {
      Files.writeString(chooser.getSelectedFile().toPath(), contents);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }
}
