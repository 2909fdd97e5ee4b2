package guest

import (
	"os"
	"path/filepath"
	"strings"
)

// askToolkitsForTrees sets the variables without which toolkits other than GTK offer no tree.
func askToolkitsForTrees() {
	for _, name := range []string{
		"QT_ACCESSIBILITY", "QT_LINUX_ACCESSIBILITY_ALWAYS_ON", "GNOME_ACCESSIBILITY", "ACCESSIBILITY_ENABLED",
	} {
		setenv(name, "1")
	}

	// To find out which desktop it is on, LibreOffice reads every window's name, and exits if one of
	// them closes meanwhile. This gives it the answer that it would find.
	if os.Getenv("XDG_CURRENT_DESKTOP") == "" {
		setenv("OOO_FORCE_DESKTOP", "none")
	}

	// GTK 2, as in GIMP 2, needs two modules, and complains if they are named but missing.
	if firstMatch("/usr/lib/*/gtk-2.0/modules/libgail.so") != "" &&
		firstMatch("/usr/lib/*/gtk-2.0/modules/libatk-bridge.so") != "" {
		appendToVariable("GTK2_MODULES", ":", "gail:atk-bridge")
	}

	// Swing needs the Java ATK Wrapper, and does not start if that is named but cannot be loaded.
	jar := firstMatch("/usr/share/java/java-atk-wrapper.jar", "/usr/lib*/java-atk-wrapper/java-atk-wrapper.jar")
	library := firstMatch("/usr/lib/*/jni/libatk-wrapper.so", "/usr/lib*/java-atk-wrapper/libatk-wrapper.so")
	if jar == "" || library == "" {
		return
	}
	appendToVariable("JAVA_TOOL_OPTIONS", " ",
		"-Xbootclasspath/a:"+jar+" -Djavax.accessibility.assistive_technologies=org.GNOME.Accessibility.AtkWrapper")
	// A Java runtime that an application brings along does not search the distribution's folder.
	appendToVariable("LD_LIBRARY_PATH", ":", filepath.Dir(library))
}

func firstMatch(patterns ...string) string {
	for _, pattern := range patterns {
		if paths, _ := filepath.Glob(pattern); len(paths) > 0 { // the patterns are valid
			return paths[0]
		}
	}
	return ""
}

func appendToVariable(name, separator, value string) {
	setenv(name, strings.TrimPrefix(os.Getenv(name)+separator+value, separator))
}
