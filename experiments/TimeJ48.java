// Weka's side of bench_j48.py. For each line "TRAIN.arff<tab>TEST.arff" that it reads, it prints one line:
// the median seconds of a fit, and the class of each test row.

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import weka.classifiers.trees.J48;
import weka.core.Instances;

public class TimeJ48 {
    public static void main(String[] arguments) throws Exception {
        double patience = Double.parseDouble(arguments[0]);
        var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = requests.readLine()) != null; ) {
            Instances train = read(line.split("\t")[0]), test = read(line.split("\t")[1]);
            var seconds = new ArrayList<Double>();
            long started = System.nanoTime();
            J48 tree;
            do {
                long before = System.nanoTime();
                tree = new J48();
                tree.buildClassifier(train);
                seconds.add((System.nanoTime() - before) / 1e9);
            } while ((System.nanoTime() - started) / 1e9 < patience);
            Collections.sort(seconds);
            var answer = new StringBuilder(seconds.get((seconds.size() - 1) / 2).toString());
            for (int row = 0; row < test.numInstances(); row++) {
                answer.append(" ").append((int) tree.classifyInstance(test.instance(row)));
            }
            System.out.println(answer);
        }
    }

    static Instances read(String path) throws Exception {
        try (var reader = Files.newBufferedReader(Path.of(path))) {
            Instances rows = new Instances(reader);
            rows.setClassIndex(rows.numAttributes() - 1);
            return rows;
        }
    }
}
