import java.nio.file.Path;
import org.apache.avro.Schema;
import org.apache.avro.idl.IdlFile;
import org.apache.avro.idl.IdlReader;

/** For each IDL file among the arguments, one line of JSON: its schemas as Java reads them, or null if it refuses. */
public class AvroIdl {
  public static void main(String[] files) {
    for (String file : files) {
      try {
        System.out.println(read(Path.of(file)));
      } catch (Exception refusal) {
        System.err.println(file + ": " + refusal);
        System.out.println("null");
      }
    }
  }

  private static String read(Path file) throws Exception {
    IdlFile idl = new IdlReader().parse(file);
    StringBuilder types = new StringBuilder();
    for (Schema type : idl.getNamedSchemas().values()) {
      types.append(types.isEmpty() ? "" : ",").append('"').append(type.getFullName()).append("\":").append(type);
    }
    return "{\"main\":" + idl.getMainSchema() + ",\"types\":{" + types + "}}";
  }
}
