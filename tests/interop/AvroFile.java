import java.io.File;
import org.apache.avro.Schema;
import org.apache.avro.SchemaNormalization;

/** Parses one schema file as Avro's code generator does, with no other file, and prints its canonical form. */
public class AvroFile {
  public static void main(String[] files) throws Exception {
    System.out.println(SchemaNormalization.toParsingForm(new Schema.Parser().parse(new File(files[0]))));
  }
}
