import java.nio.charset.StandardCharsets;
import java.text.Normalizer;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Splits a line into words as weir's wordcount does, on bytes wherever the text is ASCII. */
final class Words {
    private static final Pattern WORD = Pattern.compile("[\\p{L}\\p{M}\\p{Nd}]+");

    private Words() {}

    static List<byte[]> split(byte[] line) {
        List<byte[]> words = new ArrayList<>(24);
        for (int start = 0, end = 0; start < line.length; start = ++end) {
            boolean ascii = true;
            for (; end < line.length && mayBeInWord(line[end]); end++) {
                ascii &= line[end] >= 0;
            }
            if (!ascii) {
                addUnicode(words, new String(line, start, end - start, StandardCharsets.UTF_8));
            } else if (end > start) {
                byte[] word = new byte[end - start];
                for (int i = 0; i < word.length; i++) {
                    word[i] = (byte) (line[start + i] | 0x20); // digits have this bit already
                }
                words.add(word);
            }
        }
        return words;
    }

    private static boolean mayBeInWord(byte b) {
        return b < 0 || (b | 0x20) >= 'a' && (b | 0x20) <= 'z' || b >= '0' && b <= '9';
    }

    private static void addUnicode(List<byte[]> words, String text) {
        Matcher matcher = WORD.matcher(Normalizer.normalize(text, Normalizer.Form.NFC));
        while (matcher.find()) {
            StringBuilder word = new StringBuilder();
            matcher.group().codePoints().map(Character::toLowerCase).forEach(word::appendCodePoint);
            words.add(word.toString().getBytes(StandardCharsets.UTF_8));
        }
    }
}
